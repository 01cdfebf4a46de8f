"""Every shared option, declared once. Flags, keywords and file keys all come from here."""
