-- @compare_add_mapped(before text, after text)
INSERT INTO c_mapped VALUES (:before, :after);

-- @compare_add_unpaired(side text, kernel text, launches)
INSERT INTO unpaired VALUES (:side, :kernel, :launches);
