"""Plans of changes, where they apply, and the journal that undoes them."""
