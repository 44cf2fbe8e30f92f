"""Each study has a module here, under its own name, whose `page` lays its result out as blocks."""
