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
    const key = row => row.cells[column].textContent;
    body.append(...[...body.rows].sort((a, b) => sign * collator.compare(key(a), key(b))));
  });
}
