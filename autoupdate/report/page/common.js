// Text from the data only ever enters the page as textContent.
function add(parent, tag, attributes = {}, text = "") {
  const namespace = tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI;
  const node = document.createElementNS(namespace, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function dataOf(part) {
  return JSON.parse(part.querySelector("script").textContent);
}

function control(part, name) {
  return part.querySelector(`[name=${name}]`);
}

// `choices` are pairs of a value and its label. A menu with nothing to choose between is hidden.
function offer(select, choices) {
  select.append(...choices.map(([value, label]) => new Option(label, value)));
  select.parentNode.hidden = choices.length < 2;
}

function searchOf(part) {
  const words = control(part, "search").value.toLowerCase().split(/\s+/);
  return text => words.every(word => text.includes(word));
}

function percent(change) {
  const digits = Math.abs(change) < 1 ? {maximumSignificantDigits: 2} : {maximumFractionDigits: 0};
  return change.toLocaleString("en", {style: "percent", signDisplay: "always", ...digits});
}

// Shows `size` items at first, and as many more on each press of the button. Returns a function that starts anew.
function paged(part, list, size, noun, find, show) {
  const more = part.querySelector(".more");
  let items = [];
  function extend() {
    const count = list.children.length;
    items.slice(count, count + size).forEach(show);
    const figures = [list.children.length, items.length].map(figure => figure.toLocaleString("en"));
    part.querySelector("[role=status]").textContent = `Showing ${figures.join(" of ")} ${noun}.`;
    more.hidden = list.children.length === items.length;
  }
  function restart() {
    items = find();
    list.replaceChildren();
    extend();
  }
  more.onclick = () => {
    const count = list.children.length;
    extend();
    (list.children[count].querySelector("[tabindex]") ?? list.closest("[tabindex]")).focus();
  };
  part.querySelector(".controls").oninput = restart;
  restart();
  return restart;
}

document.getElementById("colours").oninput = event => {
  document.documentElement.style.colorScheme = event.target.value;
};
