function speed = braking_reference_speed(s, setup, p)
% The ABS's next estimate of the car's speed: the accelerometer's integral, leaning towards the
% fastest wheel.
    rules = setup.reference;
    [top, corner] = max(s.sensed_speed);
    fastest = corner + 4 * (0:numel(corner) - 1);
    rolling_free = s.master_pressure == 0 | ...
        (s.cycles(fastest) > 0 & ...
         s.estimated_pressure(fastest) < rules.free_pressure * s.lock_pressure(fastest) & ...
         abs(s.wheel_acceleration(fastest) - s.sensed_ax) < rules.free_acceleration);

    speed = s.reference_speed + setup.manoeuvre.tick * p.ref_gain * s.sensed_ax;
    gap = top - speed;
    rise = min(rules.rise_gain * max(gap, 0), rules.rise_limit);
    fall = (rolling_free * rules.free_gain + ~rolling_free * rules.braked_gain) .* min(gap, 0);
    speed = max(speed + rise + fall, 0);
end
