function s = braking_abs_step(s, setup, p)
% One tick of the ABS: a state machine per wheel, each asking its valves for a rate of pressure.
% Takes time, master_pressure and the sensed_speed, _acceleration and _ax; gives duty.
    tick = setup.manoeuvre.tick;
    s.wheel_acceleration = s.wheel_acceleration + tick / (tick + p.acc_tau) * ...
                           (s.sensed_acceleration - s.wheel_acceleration);
    s.reference_speed = braking_reference_speed(s, setup, p);
    scale = 1 ./ max(s.reference_speed, 1);
    s.sensed_slip = (s.reference_speed - s.sensed_speed) .* scale;
    s.slip_threshold = by_axle(p.slip_f, p.slip_r) + p.slip_offset * scale;

    % A front machine watches its own wheel; both rear ones watch the slower (select-low).
    right_is_slower = s.sensed_speed(4, :) < s.sensed_speed(3, :);
    watched = [1; 2; 3; 3] + [0; 0; 1; 1] * right_is_slower + 4 * (0:numel(scale) - 1);

    % Off is for good: switching back on near rest would let the car creep on for metres.
    s.abs_off(s.reference_speed < p.v_off) = 1;
    s.phase_time = s.phase_time + tick;
    is = phases();
    phase = next_phase(s, setup.abs, p, watched);
    phase(:, s.abs_off > 0) = is.fill;
    new_cycle = phase == is.dump & s.phase ~= is.dump & s.phase ~= is.recover;
    s.lock_pressure(new_cycle) = s.estimated_pressure(new_cycle);
    s.cycles = s.cycles + new_cycle;
    s.phase_time(phase ~= s.phase) = 0;
    s.phase = phase;

    % With no pressure sensor, the duty goes by an estimate.
    rate = min(wanted_rate(s, p, watched, tick), yaw_limit(s, setup));
    flow = braking_full_flow(setup.hydraulics, rate > 0, s.estimated_pressure, s.master_pressure);
    s.duty = min(max(rate ./ max(flow, 1e-6), -1), 1);
    estimate = s.estimated_pressure + tick * s.duty .* flow;
    s.estimated_pressure = min(max(estimate, 0), s.master_pressure);
end

function is = phases()
    is = struct('fill', 0, 'hold', 1, 'dump', 2, 'recover', 3, 'reapply', 4, 'ramp', 5);
end

function values = by_axle(front, rear)
    values = [front; front; rear; rear];
end

function phase = next_phase(s, rules, p, watched)
    slack = 1e-9;  % so that rounding in a sum of ticks cannot delay a transition
    slip = s.sensed_slip(watched);
    acceleration = s.wheel_acceleration(watched);
    elapsed = s.phase_time + slack;
    cycled = s.cycles > 0;
    slipping = slip > s.slip_threshold + ~cycled * p.first_slip;
    diving = acceleration < -(cycled .* by_axle(p.decel_f, p.decel_r) + ~cycled * p.first_decel);
    caught = s.sensed_speed(watched) > 0.5 * s.reference_speed & ...
             acceleration > by_axle(p.dump_exit_f, p.dump_exit_r);
    recovered = slip < p.recover_frac * s.slip_threshold | ...
                acceleration > by_axle(p.accel_f, p.accel_r);
    stuck = acceleration < rules.recover_acceleration & slip > s.slip_threshold;
    refilled = s.estimated_pressure >= refill_target(s, p) - slack;

    % Where several transitions out of one phase apply, the last line wins.
    is = phases();
    phase = s.phase;
    from = s.phase == is.fill | s.phase == is.ramp;
    phase(from & diving) = is.hold;
    phase(from & slipping) = is.dump;

    from = s.phase == is.hold;
    phase(from & elapsed >= p.hold_time & ~cycled) = is.fill;
    phase(from & elapsed >= p.hold_time & cycled) = is.ramp;
    phase(from & slipping) = is.dump;

    phase(s.phase == is.dump & (caught | elapsed >= p.dump_time)) = is.recover;

    from = s.phase == is.recover;
    phase(from & elapsed >= rules.recover_limit) = is.reapply;
    phase(from & stuck & elapsed >= p.recover_wait) = is.dump;
    phase(from & recovered) = is.reapply;

    from = s.phase == is.reapply;
    phase(from & refilled) = is.ramp;
    phase(from & slipping & diving) = is.dump;
end

function pressure = refill_target(s, p)
    pressure = by_axle(p.reapply_frac_f, p.reapply_frac_r) .* s.lock_pressure;
end

function rate = wanted_rate(s, p, watched, tick)
% In bar/s.
    excess = max(0, -s.wheel_acceleration(watched) - by_axle(p.decel_f, p.decel_r));
    dump = -by_axle(p.dump_rate_f, p.dump_rate_r) - p.dump_gain * excess;
    missing = max(0, refill_target(s, p) - s.estimated_pressure);
    reapply = min(by_axle(p.reapply_rate_f, p.reapply_rate_r), missing / tick);
    ramp = by_axle(p.ramp_f, p.ramp_r) .* (1 + p.ramp_growth * s.phase_time);

    is = phases();
    rate = (s.phase == is.dump) .* dump + (s.phase == is.reapply) .* reapply + ...
           (s.phase == is.ramp) .* ramp;
    rate(s.phase == is.fill) = Inf;
end

function limit = yaw_limit(s, setup)
% The highest rate that keeps the front brakes close enough for the driver to countersteer.
    other = [2 1 4 3];
    margin = setup.abs.yaw_margin + setup.abs.yaw_ramp * (s.time - setup.manoeuvre.brake_time);
    room = s.lock_pressure(other, :) + margin - s.estimated_pressure;
    limit = max(0, room) / setup.manoeuvre.tick;
    limit([false; false; true; true] | s.cycles(other, :) == 0 | s.abs_off > 0) = Inf;
end
