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
    // Each value is kept with the one that it replaced, so it never lands in another's place.
    for (const [i, before, value] of JSON.parse(sessionStorage.getItem(key(form))) ?? []) {
      if (boxes(form)[i]?.defaultValue != before) continue;
      boxes(form)[i].value = value;
      for (let at = form; (at = at.parentNode.closest("details")); ) at.open = true;
    }
    form.oninput = () => {
      const typed = boxes(form).map((box, i) => [i, box.defaultValue, box.value]);
      sessionStorage.setItem(key(form), JSON.stringify(typed.filter(([, before, value]) => before != value)));
    };
  }
}
