// A table that follows a search box can be filtered by words, and sorted by a click on a heading.
for (const input of document.querySelectorAll('input')) {
  const table = input.nextElementSibling, body = table.tBodies[0];
  input.oninput = () => {
    const words = input.value.toLowerCase().split(/\s+/);
    for (const row of body.rows) {
      const text = [...row.cells].map(cell => cell.textContent).join(' ').toLowerCase();
      row.hidden = !words.every(word => text.includes(word));
    }
  };
  const heads = [...table.querySelectorAll('th')];
  const collator = new Intl.Collator('en', {numeric: true});
  heads.forEach((head, column) => head.onclick = () => {
    const sign = head.getAttribute('aria-sort') === 'ascending' ? -1 : 1;
    heads.forEach(other => other.removeAttribute('aria-sort'));
    head.setAttribute('aria-sort', sign > 0 ? 'ascending' : 'descending');
    const text = row => row.cells[column].textContent;
    // The collator would take "0.25" for more than "0.3". An empty cell counts as less than 0.
    const number = row => parseFloat(text(row).replaceAll(',', '') || '-1');
    const compare = head.classList.contains('number') ? (a, b) => number(a) - number(b)
                                                      : (a, b) => collator.compare(text(a), text(b));
    body.append(...[...body.rows].sort((a, b) => sign * compare(a, b)));
  });
}
