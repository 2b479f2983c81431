"""Reading a new file as a saved model expects it."""

from argparse import Namespace

from pipeline.files.layout import Reading
from pipeline.settings.checking import checked
from pipeline.settings.data import FileOptions
from pipeline.table.schema import Schema


def reading_for(schema: Schema, arguments: Namespace) -> Reading:
    """How to read the file. The options about cells are written into the schema's columns."""
    for column in schema.columns.values():
        if arguments.decimal:
            column.decimal, column.thousands = arguments.decimal, True
        column.date_order = arguments.date_order or column.date_order
        column.missing = [*column.missing, *arguments.missing]
    given = {
        name: value for name, value in vars(arguments).items() if name in FileOptions.model_fields
    }
    options = checked(FileOptions, given | {"names": arguments.names or schema.names})
    return Reading(options, schema.target)
