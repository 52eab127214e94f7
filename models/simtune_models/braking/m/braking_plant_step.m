function s = braking_plant_step(s, setup)
% Move the car, its driver and its sensors on by one controller tick.
% Takes duty and damper_command; reference_speed and cycles go only into the diagnostics.
    manoeuvre = setup.manoeuvre;
    steps_per_tick = round(manoeuvre.tick / manoeuvre.step);
    if s.steps(1) == 0
        s.damper = s.damper_command;
    end

    s.steer = steered(s, setup.driver, manoeuvre.tick);
    angle = [1; 1; 0; 0] * s.steer;
    steer_cos = cos(angle);
    steer_sin = sin(angle);
    for k = 1:steps_per_tick
        s.valve = s.valve + manoeuvre.step / (manoeuvre.step + setup.hydraulics.valve_lag) * ...
                  (s.delayed_duty - s.valve);
        flow = braking_full_flow(setup.hydraulics, s.valve > 0, s.pressure, s.master_pressure);
        s.pressure = min(max(s.pressure + manoeuvre.step * s.valve .* flow, 0), s.master_pressure);

        s = braking_chassis(s, setup, steer_cos, steer_sin);
        s = count_edges(s, setup.sensors, manoeuvre.step);

        s.steps = s.steps + 1;
        s.time = s.steps * manoeuvre.step;
        pressed = (s.time - manoeuvre.brake_time) / manoeuvre.pedal_time;
        s.master_pressure = manoeuvre.pedal_pressure * min(max(pressed, 0), 1);
        s = braking_measure(s, setup);
    end
    s.delayed_duty = s.duty;  % the valves' dead time is one tick
    s = read_sensors(s, setup, setup.noise(:, :, s.steps(1) / steps_per_tick + 1));
end

function steer = steered(s, driver, tick)
    deviation = s.yaw + driver.yaw_rate_gain * s.yaw_rate + driver.drift_gain * s.drift;
    wanted = min(max(-deviation, -driver.steer_limit), driver.steer_limit);
    steer = s.steer + tick / (tick + driver.lag) * (wanted - s.steer);
end

function s = count_edges(s, sensors, step)
% Turn the encoders through one step, and time the last edge that passes.
    turn = step * sensors.edges / (2 * pi) * s.spin;
    edges = floor(s.edge_phase + turn);
    time = quantise(s.time + step * (edges - s.edge_phase) ./ turn, sensors.timer_resolution);
    passed = edges > 0;
    s.edge_time(passed) = time(passed);
    s.edge_phase = s.edge_phase + (turn - edges);
    s.new_edges = s.new_edges + edges;
end

function s = read_sensors(s, setup, noise)
    sensors = setup.sensors;
    edge_length = setup.tyre.radius * 2 * pi / sensors.edges;
    % With no new edge, the wheel cannot be faster than one edge in the time since the last.
    speed = min(s.sensed_speed, edge_length ./ max(s.time - s.edge_time, sensors.timer_resolution));
    timed = edge_length * s.new_edges ./ (s.edge_time - s.read_edge_time) .* ...
            (1 + sensors.speed_noise * noise(1:4, :));
    seen = s.new_edges > 0;
    speed(seen) = timed(seen);
    speed = quantise(speed, sensors.speed_resolution);

    s.sensed_acceleration = (speed - s.sensed_speed) / setup.manoeuvre.tick;
    s.sensed_speed = speed;
    s.read_edge_time = s.edge_time;
    s.new_edges(:) = 0;
    s.sensed_ax = s.ax - setup.body.gravity * s.pitch + sensors.acceleration_noise * noise(5, :);
end

function value = quantise(value, resolution)
    value = floor(value * (1 / resolution) + 0.5) * resolution;
end
