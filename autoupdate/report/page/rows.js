// The changed rows, which can be searched, filtered and sorted. A revised cell is a pair: [old, new].
const COLLATOR = new Intl.Collator("en", {numeric: true});

function showCell(row, cell, isNumeric) {
  const sides = [cell].flat();
  const td = add(row, "td", {class: isNumeric ? "figure" : ""});
  td.classList.toggle("long", sides.join("").length > 70);
  if (!Array.isArray(cell)) {
    td.textContent = cell ?? "";
    return;
  }
  add(td, "del", {}, cell[0] ?? "(empty)");
  td.append(" → ");
  add(td, "ins", {}, cell[1] ?? "(empty)");
}

// Empty cells come last, in either direction.
function inOrder(one, other, direction) {
  if (one === null || other === null) return Number(one === null) - Number(other === null);
  const areNumbers = typeof one === "number" && typeof other === "number";
  return direction * (areNumbers ? one - other : COLLATOR.compare(one, other));
}

for (const part of document.querySelectorAll(".rows")) {
  const data = dataOf(part), body = part.querySelector("tbody"), header = part.querySelector("thead tr");
  const rows = data.rows.map(([change, cells, orders, size]) => (
    {change, cells, orders, size, text: cells.flat().join("\n").toLowerCase()}
  ));
  const change = control(part, "change"), column = control(part, "column");
  offer(change, [...new Set(rows.map(row => row.change))].map(name => [name, name]));
  const choices = data.columns.map((name, place) => [place, name]);
  offer(column, choices.filter(([place]) => rows.some(row => Array.isArray(row.cells[place]))));

  const hasSizes = rows.some(row => row.size !== null);
  const headings = data.columns.map((name, place) => ({
    name,
    isNumeric: data.numeric[place],
    sortBy: row => row.orders[place] ?? ([row.cells[place]].flat().at(-1) || null),
  }));
  const ofSize = {name: "Largest change", isNumeric: true, sortBy: row => row.size === null ? null : Math.abs(row.size)};
  if (hasSizes) headings.splice(data.naming, 0, ofSize);
  headings.unshift({name: "Change", sortBy: row => row.change});

  let sortBy = null, direction = 1;
  function find() {
    const matches = searchOf(part);
    const found = rows
      .filter(row => !change.value || row.change === change.value)
      .filter(row => !column.value || Array.isArray(row.cells[column.value]))
      .filter(row => matches(row.text));
    return sortBy ? found.sort((one, other) => inOrder(sortBy(one), sortBy(other), direction)) : found;
  }
  function show(row) {
    const tr = add(body, "tr", {class: row.change});
    add(tr, "td", {}, row.change);
    row.cells.forEach((cell, place) => {
      if (hasSizes && place === data.naming) showCell(tr, row.size === null ? "" : percent(row.size), true);
      showCell(tr, cell, data.numeric[place]);
    });
  }
  const restart = paged(part, body, 100, "rows", find, show);

  for (const heading of headings) {
    const th = add(header, "th", {scope: "col", class: heading.isNumeric ? "figure" : ""});
    add(th, "button", {type: "button"}, heading.name).onclick = () => {
      direction = sortBy === heading.sortBy ? -direction : 1;
      sortBy = heading.sortBy;
      for (const other of header.children) other.removeAttribute("aria-sort");
      th.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      restart();
    };
  }
}
