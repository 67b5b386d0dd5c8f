"""Says from a recording what each brain was asked, what it answered and why: as text, and as a page."""
