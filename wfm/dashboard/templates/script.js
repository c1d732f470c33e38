// Only conveniences: the page reads the same without them.

function reveal(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  for (let node = target; node; node = node.parentElement) {
    if (node instanceof HTMLDetailsElement) node.open = true;
  }
  target?.scrollIntoView();
}

function offerToCopy(code) {
  const button = document.createElement("button");
  button.className = "copy";
  button.title = "Copy";
  button.setAttribute("aria-label", `Copy ${code.textContent}`);
  code.replaceWith(button);
  button.append(code);
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(code);
    // Where the browser forbids this, the text is at least selected.
    await navigator.clipboard.writeText(code.textContent);
    document.getElementById("said").textContent = `Copied: ${code.textContent}`;
  });
  button.addEventListener("blur", () => (document.getElementById("said").textContent = ""));
}

document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (link) reveal(link.hash);
});
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);

if (navigator.clipboard) document.querySelectorAll("code.command").forEach(offerToCopy);

for (const time of document.querySelectorAll("time")) {
  const date = new Date(time.dateTime);
  if (!isNaN(date)) {
    time.title = time.textContent;
    time.textContent = date.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
}
