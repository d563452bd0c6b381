// On a phone a stacked table has no header row, so each cell carries its heading.

export function labelCells(table) {
  const headings = [...table.tHead.rows[0].cells].map((each) => each.textContent);
  for (const cell of table.querySelectorAll("td"))
    if (cell.innerHTML.trim()) cell.dataset.label = headings[cell.cellIndex];
}
