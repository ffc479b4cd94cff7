-- What the analysis asks about one process, and about the things that its rows name.

-- @process_for_analysis(process)
--     -> one(origin_ns, first_call_ns, rows_until_ns, jit_traced, dropped_ranges)
SELECT start_ns AS origin_ns, start_ns + before_ns AS first_call_ns, rows_until_ns, jit_traced,
    EXISTS (SELECT 1 FROM t_fact WHERE process = :process AND key = 'dropped_ranges')
        AS dropped_ranges
FROM t_process WHERE id = :process;

-- The first fact whose key fits a pattern.
-- @fact_like(process, pattern text) -> text
SELECT value FROM t_fact WHERE process = :process AND key GLOB :pattern;

-- @device_architectures(process) -> text
SELECT group_concat(DISTINCT value) FROM t_fact WHERE process = :process AND key GLOB 'architecture_*';

-- @name_by_id(id) -> one(name text, class text)
SELECT name, class FROM t_name WHERE id = :id;

-- @kernel_name_by_id(id) -> text
SELECT name FROM t_kernel WHERE id = :id;

-- @kernel_stack_by_id(id) -> one(first_stack)
SELECT first_stack FROM t_kernel WHERE id = :id;

-- @module_by_id(id) -> one(object text, image text, architectures text)
SELECT object, image, architectures FROM t_module WHERE id = :id;

-- @location_by_id(id) -> one(function text, file text, object text, line, address)
SELECT function, file, object, line, address FROM t_location WHERE id = :id;

-- @frames_of_stack(stack) -> rows(location, is_users, is_librarys)
SELECT location, role = 'user' AS is_users, role = 'library' AS is_librarys
FROM t_framed WHERE stack = :stack ORDER BY depth;
