views.overview = {
  controls: {},
  filtersDatasets: true,
  draw() {
    const holder = el("template");
    holder.innerHTML = study.overview; // Written, and escaped, by templates/overview.html.
    const cards = holder.content.querySelectorAll(".verdict");
    for (const card of cards) {
      const changes = {
        view: "comparison",
        dataset: card.dataset.key,
        metric: "",
        searched: "",
        split: "",
      };
      card.querySelector("a")?.setAttribute("href", link(changes));
      if (!passesFilter(card.querySelector("h3").textContent)) card.remove();
    }
    if (!state.filter) return holder.content;
    // The answers are about all the data sets, so they would mislead above only some.
    holder.content.querySelector(".answers")?.remove();
    return [holder.content, !holder.content.querySelector(".verdict") && noMatch()];
  },
};
