"""Work that joins the parts."""
