"""Reads an HTML page of cudnnlog's without a browser."""

from html.parser import HTMLParser

EMPTY_TAGS = {"meta", "input"}


class Element:
    def __init__(self, tag, attributes):
        self.tag, self.attributes, self.children = tag, dict(attributes), []
        self.classes = self.attributes.get("class", "").split()

    @property
    def text(self):
        return "".join(child if isinstance(child, str) else child.text for child in self.children)

    def all(self, selector):
        """The elements inside that match "tag" or ".class", in the order of the page."""
        found = []
        for child in self.children:
            if not isinstance(child, str):
                matches = selector == child.tag or selector in ["." + c for c in child.classes]
                found += [child] * matches + child.all(selector)
        return found

    def table(self, column):
        """The rows of the first table with this column, each as its cells by their headings."""
        for table in self.all("table"):
            headings = [head.text for head in table.all("th")]
            if column in headings:
                rows = table.all("tr")[1:]
                return [dict(zip(headings, row.all("td"), strict=False)) for row in rows]
        raise LookupError(f"no table has the column {column!r}")

    def column(self, column):
        return [row[column].text for row in self.table(column) if column in row]

    def paragraph(self, label):
        """The lines of the first paragraph with this label, joined."""
        lines = [(line.all("b")[0].text, line.all("span")[0].text) for line in self.all(".line")]
        start = [name for name, _ in lines].index(label)
        end = next((i for i in range(start + 1, len(lines)) if lines[i][0]), len(lines))
        return "\n".join(text for _, text in lines[start:end])

    def bar(self):
        """The length of the bar in this cell, in percent."""
        return float(self.all("rect")[0].attributes["width"].rstrip("%"))


class Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("document", [])]

    def handle_starttag(self, tag, attributes):
        element = Element(tag, attributes)
        self.open[-1].children.append(element)
        if tag not in EMPTY_TAGS:
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag, f"</{tag}> at {self.getpos()} closes another element"

    def handle_data(self, data):
        self.open[-1].children.append(data)


def parse(text):
    """The whole page. This fails unless every element is closed in the right order."""
    parser = Parser()
    parser.feed(text)
    (document,) = parser.open
    assert document.all("body"), text
    return document
