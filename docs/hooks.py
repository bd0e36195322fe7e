"""The site's one MkDocs hook. It adds the generated pages, and fills in these markers:

<!-- catalogue -->      every pattern as a card
<!-- graph: NAME -->    a pattern's diagram
<!-- run: NAME -->      its recorded run
<!-- lab -->            the ReAct lab
<!-- copy sizes -->     the size of each pattern's copy
<!-- sections: FILE --> a Markdown file of the checkout, with its headings one level lower
"""

import re
from functools import cache
from html import escape
from pathlib import Path

import copy_sizes
import pattern_pages
import reference_pages
from diagrams import graph_of, svg_of
from lab.embed import player_for, purposes_in, react_lab
from links import ROOT, Links
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

COPY_SIZES = "<!-- copy sizes -->"
MARKER = re.compile(r"<!-- (catalogue|graph|run|lab)(?:: ([\w-]+))? -->")
SECTIONS = re.compile(r"<!-- sections: (\S+) -->")
TABLE_OR_CODE = re.compile(r"<table>.*?</table>|<code>.*?</code>", re.DOTALL)
TAG_OR_HYPHENATED = re.compile(r"<[^>]*>|((?<![\w.])[\w.]*-+\w[\w.-]*)")
LONGEST_UNBROKEN = 32  # characters: a longer word would not fit on a phone


def on_config(config: MkDocsConfig) -> None:
    assert isinstance(config.nav, list)
    kinds = [
        {kind: [{one.name: pattern_pages.address(one)} for one in patterns]}
        for kind, patterns in pattern_pages.by_kind().items()
    ]
    config.nav.insert(1, {"Patterns": kinds})


def on_files(files: Files, config: MkDocsConfig) -> None:
    links = Links()
    for file in files.documentation_pages():
        folder = Path(config.docs_dir, file.src_uri).parent
        markdown = links.rewritten(file.content_string, folder, file.src_uri)
        file.content_string = SECTIONS.sub(_sections, markdown)
        if COPY_SIZES in file.content_string:
            file.content_string = file.content_string.replace(COPY_SIZES, copy_sizes.table())

    pages = {
        "reference/cli.md": reference_pages.command_line(),
        "reference/kit.md": reference_pages.kit(),
        "reference/options.md": pattern_pages.options(),
    }
    for patterns in pattern_pages.by_kind().values():
        for pattern in patterns:
            address = pattern_pages.address(pattern)
            page = pattern_pages.page(pattern, has_run=bool(_player(pattern.name)))
            pages[address] = links.rewritten(page, pattern.folder, address)
    for address, content in (pages | links.linked).items():
        files.append(File.generated(config, address, content=content))


def on_page_content(html: str, page: Page, files: Files, **_: object) -> str:
    """After Markdown has run, which would otherwise read the drawings as text."""

    def filled(marker: re.Match[str]) -> str:
        match marker[1]:
            case "catalogue":
                return _catalogue(page, files)
            case "graph":
                return _figure(marker[2])
            case "run":
                return _player(marker[2])
            case _:
                return react_lab(_svg, _purposes)

    return MARKER.sub(filled, _with_whole_names(html))


def _sections(marker: re.Match[str]) -> str:
    return re.sub(r"(?m)^#", "##", (ROOT / marker[1]).read_text("utf-8"))


def _with_whole_names(html: str) -> str:
    """A browser may end a line at any hyphen, even in `--max-cost`, and CSS alone can't stop it."""

    def whole(found: re.Match[str]) -> str:
        fits = found[1] and len(found[1]) <= LONGEST_UNBROKEN
        return f'<span class="whole">{found[1]}</span>' if fits else found[0]

    return TABLE_OR_CODE.sub(lambda part: TAG_OR_HYPHENATED.sub(whole, part[0]), html)


_graph = cache(graph_of)


@cache
def _svg(name: str) -> str:
    return svg_of(_graph(name))


def _purposes(name: str) -> dict[str, str]:
    return purposes_in(_graph(name))


def _player(name: str) -> str:
    return player_for(name, _svg(name), _purposes(name))


def _figure(name: str) -> str:
    said = "This diagram is drawn from the compiled graph. Dashed arrows are conditional edges."
    caption = f"<figcaption>{said}</figcaption>"
    return f'<figure class="diagram" data-search-exclude>{_svg(name)}{caption}</figure>'


def _catalogue(page: Page, files: Files) -> str:
    html = []
    for kind, patterns in pattern_pages.by_kind().items():
        html.append(f'<h3>{escape(kind)}</h3><nav class="catalogue" aria-label="{escape(kind)}">')
        for pattern in patterns:
            url = files.src_uris[pattern_pages.address(pattern)].url_relative_to(page.file)
            html.append(
                f'<a class="pattern-card" href="{url}">'
                f'<figure aria-hidden="true" data-search-exclude>{_svg(pattern.name)}</figure>'
                f"<strong>{escape(pattern.name)}</strong> "
                f"<span>{escape(pattern.summary)}</span></a>"
            )
        html.append("</nav>")
    return "\n".join(html)
