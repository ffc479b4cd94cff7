-- The stacks that a brief merge left in their traces.

-- @unread_may_exist() -> value
SELECT 1 FROM sqlite_temp_master WHERE name = 't_unread';

-- @unread_find(stack) -> one(stack_shift, location_shift, path text)
SELECT stack_shift, location_shift, path FROM t_unread
WHERE stack_shift < :stack AND NOT EXISTS (SELECT 1 FROM t_stack WHERE id = :stack)
ORDER BY stack_shift DESC LIMIT 1;

-- @unread_frames(stack) -> rows(depth, location, function text, file text, line, object text, address)
SELECT depth, location, function, file, line, object, address
FROM t_frame JOIN t_location ON id = location WHERE stack = :stack;

-- @unread_roles(stack) -> text
SELECT initials FROM t_role WHERE stack = :stack;

-- @unread_add_stack(stack)
INSERT INTO t_stack VALUES (:stack);

-- @unread_add_roles(stack, initials text)
INSERT INTO t_role SELECT :stack, :initials WHERE :initials NOT NULL;

-- @unread_add_frame(stack, depth, location)
INSERT INTO t_frame VALUES (:stack, :depth, :location);

-- @unread_add_location(location, function text, file text, line, object text, address)
INSERT OR IGNORE INTO t_location VALUES (:location, :function, :file, :line, :object, :address);
