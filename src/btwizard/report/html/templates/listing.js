// A table that is sorted and paged here, so that the page holds few rows however long the list is.
const PAGE_ROWS = 15;

function spell(value, [, decimals, signed]) {
  if (value === null) return "–";
  if (decimals === null) return String(value);
  return value.toLocaleString("en-US", {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
    signDisplay: signed ? "exceptZero" : "negative",
  });
}

function startListing(block, { columns, rows, spans, details }, visit) {
  const order = [...rows.keys()];
  const headings = [...block.querySelectorAll("th")];
  const [back, forth] = block.querySelectorAll(".pager button");
  let first = 0;
  let chosen = null;

  function fill() {
    const body = block.querySelector("tbody");
    body.replaceChildren();
    for (const number of order.slice(first, first + PAGE_ROWS)) {
      const line = body.insertRow();
      line.classList.toggle("chosen", number === chosen);
      rows[number].forEach((value, place) => {
        const cell = line.insertCell();
        const [, , signed] = columns[place];
        cell.textContent = spell(value, columns[place]);
        if (signed && value) cell.className = value > 0 ? "gain" : "loss";
      });
      if (!spans.length) continue;
      line.tabIndex = 0;
      line.onkeydown = (event) => event.key === "Enter" && line.click();
      line.onclick = () => {
        chosen = number;
        fill();
        visit(spans[number], details[number]);
      };
    }
    const last = Math.min(first + PAGE_ROWS, rows.length);
    const [from, to, all] = [first + 1, last, rows.length].map((count) => count.toLocaleString("en-US"));
    block.querySelector(".pager span").textContent = `${from} to ${to} of ${all}`;
    back.disabled = first === 0;
    forth.disabled = last === rows.length;
  }

  function sortBy(place) {
    const way = headings[place].ariaSort === "ascending" ? -1 : 1;
    for (const heading of headings) heading.ariaSort = null;
    headings[place].ariaSort = way > 0 ? "ascending" : "descending";
    order.sort((one, other) => {
      const [a, b] = [rows[one][place], rows[other][place]];
      // What is undefined comes last, either way.
      return (a === null) - (b === null) || way * ((a > b) - (a < b));
    });
    first = 0;
    fill();
  }

  headings.forEach((heading, place) => (heading.onclick = () => sortBy(place)));
  for (const button of [back, forth]) {
    button.onclick = () => {
      first += PAGE_ROWS * Number(button.dataset.turn);
      fill();
    };
  }
  block.classList.toggle("linked", spans.length > 0);
  block.querySelector(".pager").hidden = rows.length <= PAGE_ROWS;
  fill();
}
