"""What a user can declare a column to be."""

KIND_OF_TYPE = {
    "category": "category",
    "boolean": "category",
    "number": "number",
    "decimal-point": "number",
    "decimal-comma": "number",
    "date": "date",
    "day-first": "date",
    "month-first": "date",
}
STYLES = ("decimal-point", "decimal-comma", "day-first", "month-first")
LEFT_OUT_TYPES = {"id": "identifier", "text": "free text"}
TYPE_NAMES = (*KIND_OF_TYPE, *LEFT_OUT_TYPES)
