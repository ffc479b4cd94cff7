-- @summary_make_table() -> script
CREATE TABLE fixes (fix, kept, saved_ns, measured_on, does, reason);

-- @summary_add_fix(fix text, kept, saved_ns, measured_on text, does text, reason text)
INSERT INTO fixes VALUES (:fix, :kept, :saved_ns, :measured_on, :does, :reason);

-- @summary_table() -> table
SELECT * FROM fixes ORDER BY kept DESC, rowid;
