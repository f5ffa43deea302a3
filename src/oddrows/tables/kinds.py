"""What a user can declare a column to be."""

TYPE_NAMES = (
    "category",
    "boolean",
    "number",
    "decimal-point",
    "decimal-comma",
    "date",
    "day-first",
    "month-first",
    "id",
    "text",
)
