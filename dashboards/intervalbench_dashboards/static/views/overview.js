views.overview = {
  controls: {},
  draw() {
    const holder = el("template");
    holder.innerHTML = study.overview; // Written, and escaped, by templates/overview.html.
    return holder.content;
  },
};
