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
    const shown = holder.content.querySelectorAll(".verdict").length;
    if (shown === cards.length) return holder.content;
    // The answers are about all the data sets, so they would mislead above only some.
    const scope =
      `The filter shows ${thousands(shown)} of ${plural(cards.length, "data set")}. ` +
      "The totals and the answers at the top are for the whole study.";
    const notice = el("p", { class: "notice", "data-key": "scope" }, scope);
    holder.content.querySelector(".lead").after(notice);
    return [holder.content, !shown && noMatch()];
  },
};
