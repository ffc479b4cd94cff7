-- @compare_is_per_pass() -> value
SELECT per = 'pass' FROM c_unit;

-- @compare_add_kernel_sum(run, launches real, ns real, down real, up real, unsure_ns real, on_cpu)
INSERT INTO c_kernel_sum VALUES (:run, :launches, :ns, :down, :up, :unsure_ns, :on_cpu);

-- @compare_add_mean(side, kernel text, pair text, launches real, count real, other_count real,
--     gpu_ns real, weight_ns real, ns real, too_short, is_gated_on_gpu, is_slower, has_interval,
--     ratio_high real)
INSERT INTO c_mean VALUES (:side, :kernel, :pair, :launches, :count, :other_count, :gpu_ns,
    :weight_ns, :ns, :too_short, :is_gated_on_gpu, :is_slower, :has_interval, :ratio_high);
