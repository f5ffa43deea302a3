"""Text that a program damaged: by a wrong encoding, a paste, or a trip through a spreadsheet."""
