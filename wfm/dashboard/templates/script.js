// The page reads the same without this, except for the findings that it holds as data.
// Text goes into the page only as text nodes.

const ROWS_AT_A_TIME = 50;

function reveal(hash) {
  const target = document.getElementById(decodeURIComponent(hash.slice(1)));
  for (let node = target; node; node = node.parentElement) {
    if (node instanceof HTMLDetailsElement) node.open = true;
  }
  target?.scrollIntoView();
}

function offerToCopy(code) {
  if (!navigator.clipboard) return;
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

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

// Backticks become code, as in the macro `prose`.
function prose(text) {
  return text.split(/`([^`]*)`/).map((part, n) => (n % 2 ? element("code", "", part) : part));
}

function diffOf([path, lines, notes]) {
  const diff = element("div", "diff", path && element("p", "file", path));
  for (const [kind, text, number, tone] of lines) {
    const line = diff.appendChild(element("div", `line ${kind}`, text));
    if (number) line.dataset.line = number;
    if (tone) line.dataset.tone = tone;
  }
  for (const [tone, label, text] of notes) {
    const words = element("p", "", element("strong", "", label), " ", element("span", "", text));
    diff.append(element("div", `note ${tone}`, words));
  }
  return diff;
}

function findingRow(fields) {
  const [id, run, severity, rule, title, place, reason, command, level, tone, review, files] = fields;
  const span = (className, ...children) => element("span", className, ...children);
  const where = span("place mono quiet", span("", place), " ", span("", id));
  const summary = element(
    "summary",
    "",
    span(`severity ${severity.toLowerCase()}`, severity[0] + severity.slice(1).toLowerCase()),
    span("title", span("tag", rule), " ", ...prose(title), " ", where),
    span("flags", review && span("flag wait", "to review"), " ", level && span(`flag ${tone}`, level)),
  );
  const link = element(document.getElementById(`run-${run}`) ? "a" : "span", "mono", run);
  link.href = `#run-${encodeURIComponent(run)}`;
  const revert = command && element("code", "command", command);
  const inside = element(
    "div",
    "inside",
    reason && element("p", "reason", ...prose(reason)),
    ...files.map(diffOf),
    element("p", "origin small quiet", span("", "Run ", link), " ", revert),
  );
  if (revert) offerToCopy(revert);
  return element("details", "row finding", summary, inside);
}

function searchText(...parts) {
  return parts.join(" ").replaceAll("`", "").toLowerCase();
}

// One outcome's findings: those in the markup, and those that are data until they are shown.
class Group {
  constructor(details) {
    this.details = details;
    this.count = details.querySelector("summary strong");
    this.wasOpen = details.open;
    this.findings = [...details.querySelectorAll(".finding")].map((row) => {
      const texts = [...row.querySelectorAll(".title, .reason")].map((part) => part.textContent);
      return { row, kinds: row.dataset.kinds, text: searchText(...texts, row.dataset.run) };
    });
    for (const fields of JSON.parse(details.querySelector("script")?.textContent ?? "[]")) {
      const [id, run, , rule, title, place, reason, , level, , review] = fields;
      const text = searchText(rule, title, place, id, reason, run);
      this.findings.push({ fields, kinds: level + (review ? " review" : ""), text });
    }
    details.querySelector(".left-out")?.remove();
    this.more = element("button", "show-more");
    this.more.addEventListener("click", () => this.show(2 * this.limit));
  }

  filter(words, kind) {
    const isMatch = (each) => each.kinds.includes(kind) && words.every((w) => each.text.includes(w));
    const isFiltered = Boolean(words.length || kind);
    if (!this.isFiltered) this.wasOpen = this.details.open;
    this.isFiltered = isFiltered;
    this.matches = this.findings.filter(isMatch);
    const of = isFiltered ? `${this.matches.length.toLocaleString("en")} of ` : "";
    this.count.textContent = of + this.findings.length.toLocaleString("en");
    this.details.hidden = !this.matches.length;
    this.details.open = isFiltered || this.wasOpen;
    this.show(ROWS_AT_A_TIME);
    return this.matches.length;
  }

  show(limit) {
    this.limit = limit;
    const rows = this.matches.slice(0, limit).map((each) => (each.row ??= findingRow(each.fields)));
    const left = this.matches.length - rows.length;
    const hadFocus = document.activeElement === this.more;
    this.more.textContent = `Show more (${left.toLocaleString("en")} left)`;
    this.details.replaceChildren(this.details.firstElementChild, ...rows, ...(left ? [this.more] : []));
    if (hadFocus) rows[limit / 2].firstElementChild.focus();
  }
}

// Returns a function that filters by a text.
function setUpFilter(bar) {
  const [input, select, output] = bar.children;
  const groups = [...document.querySelectorAll(".group")].map((details) => new Group(details));
  const apply = () => {
    const words = searchText(input.value).split(/\s+/).filter(Boolean);
    const found = groups.reduce((sum, group) => sum + group.filter(words, select.value), 0);
    output.value = words.length || select.value ? `${found.toLocaleString("en")} found` : "";
  };
  bar.addEventListener("input", apply);
  bar.hidden = false;
  apply();
  return (text) => {
    [input.value, select.value] = [text, ""];
    apply();
  };
}

document.querySelectorAll("code.command").forEach(offerToCopy);

for (const time of document.querySelectorAll("time")) {
  const date = new Date(time.dateTime);
  if (!isNaN(date)) {
    const timeStyle = time.matches(".day") ? undefined : "short";
    time.title = time.dateTime;
    time.textContent = date.toLocaleString([], { dateStyle: "medium", timeStyle });
  }
}

const filterBar = document.getElementById("filter");
const find = filterBar && setUpFilter(filterBar);

document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (link?.hash.startsWith("#findings-") || link?.dataset.find) find?.(link.dataset.find ?? "");
  if (link) reveal(link.hash);
});
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);
