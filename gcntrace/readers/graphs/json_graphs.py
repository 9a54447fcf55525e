"""A graph as JSON: which of its layouts the document has."""

from __future__ import annotations

import json
import re
from typing import Any

from gcntrace.errors import GcntraceError, listed
from gcntrace.readers import brackets, libraries
from gcntrace.readers.graphs import cytoscape, node_link
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing
from gcntrace.readers.source import Source


def recognises(file: GraphFile) -> bool:
    return file.source.suffix in (".json", ".cyjs") and not brackets.holds_matrix(file.source)


def read(file: GraphFile) -> Listing:
    file.refuse_columns()
    source = file.source
    document = _document(source)
    for layout in (cytoscape, node_link):
        if layout.recognises(document):
            listing: Listing = layout.read(file, document)
            return listing
    keys = f" Its keys are {listed(document)}." if isinstance(document, dict) and document else ""
    raise GcntraceError(
        f"{source.name} is JSON, but neither node-link data nor Cytoscape's.{keys} Give it lists "
        'of "nodes" and "links", or write the edges as .csv.'
    )


def _document(source: Source) -> Any:
    text = source.text()
    if re.match(r"[\s\[]*\{\s*'", text):
        raise GcntraceError(
            f"{source.name} is data as Python prints it, not JSON. Write it with json.dump."
        )
    with libraries.parsing(source, "JSON"):
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            raise GcntraceError(
                f"{source.place(error.lineno)}: a second JSON value starts here, as in JSON Lines. "
                "Give one document, or write the edges as .csv."
            ) from None
