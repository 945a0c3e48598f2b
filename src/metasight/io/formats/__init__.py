"""One file per table format, and the steps that they share.

`source` unpacks and decodes. A format turns the result into columns of `text`, with `layout` to
find the header and `body` to tidy the rows; `cells`, `numbers` and `dates` then type each column.
"""
