// Keeps what is typed into a page's forms until its own form is saved. Saving another form,
// reloading or following a link then loses nothing.
{
  const key = (form) => `${location.pathname} ${form.dataset.name}`;
  const boxes = (form) => [...form.querySelectorAll("textarea, input:not([type=hidden])")];
  const address = new URL(location), saved = address.searchParams.get("saved");
  sessionStorage.removeItem(`${location.pathname} ${saved}`);
  address.searchParams.delete("saved");
  history.replaceState(null, "", address);
  for (const form of document.querySelectorAll("form[data-name]")) {
    // By each box's place in the form: what was saved in it, and what has been typed over that.
    const typed = JSON.parse(sessionStorage.getItem(key(form))) ?? {};
    for (const [i, [before, value]] of Object.entries(typed)) {
      const box = boxes(form)[i];
      if (!box) continue;
      // If someone else has saved a text there since, both are shown.
      const isNews = box.type == "textarea" && ![before, value].includes(box.defaultValue);
      box.value = isNews ? `${box.defaultValue}\n${value}`.trim() : value;
      for (let at = form; (at = at.parentNode.closest("details")); ) at.open = true;
    }
    form.oninput = ({ target }) => {
      typed[boxes(form).indexOf(target)] = [target.defaultValue, target.value];
      sessionStorage.setItem(key(form), JSON.stringify(typed));
    };
  }
}
