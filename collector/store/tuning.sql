-- The files that the watcher saw being read or loaded, from the first on.
-- @tuning_files() -> rows(path text)
SELECT file AS path FROM (
    SELECT file, start_ns FROM t_look WHERE file NOT NULL
    UNION ALL
    SELECT subject, start_ns FROM t_start_part WHERE cause IN ('file_read', 'upload')
)
WHERE file GLOB '/*' GROUP BY file ORDER BY min(start_ns);
