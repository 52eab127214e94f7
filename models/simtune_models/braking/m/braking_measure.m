function s = braking_measure(s, setup)
% Account for the step just taken. A stop's measurements freeze once its car is at rest.
% A car that passes a limit first is an error, so that it cannot pass for a short stop.
    manoeuvre = setup.manoeuvre;
    moving = ~s.stopped;

    % The speed is linear within the step, and only the part between the top speed and 0 counts.
    top = manoeuvre.measured_speed;
    start = min(s.previous_vx, top);
    finish = max(min(s.vx, top), 0);
    share = (start - finish) ./ (s.previous_vx - s.vx);
    share(start == s.previous_vx & finish == s.vx) = 1;
    share(~moving | (start == top & finish == top)) = 0;
    s.distance = s.distance + share * manoeuvre.step .* (start + finish) / 2;

    locked = s.vx > manoeuvre.lock_speed & ...
             setup.tyre.radius * min(s.spin) < manoeuvre.lock_share * s.vx;
    s.lock_time = s.lock_time + manoeuvre.step * (moving & locked);
    slip = 1 - setup.tyre.radius * min(s.spin) ./ max(s.vx, manoeuvre.lock_speed);
    s.peak_slip = max(s.peak_slip, (moving & s.vx > manoeuvre.lock_speed) .* slip);
    s.stop_time(moving) = s.time(1) - manoeuvre.brake_time;
    s.front_dumps(moving) = sum(s.cycles(1:2, moving), 1) / 2;
    s.rear_dumps(moving) = sum(s.cycles(3:4, moving), 1) / 2;
    s.peak_yaw = max(s.peak_yaw, moving .* abs(s.yaw));
    s.peak_drift = max(s.peak_drift, moving .* abs(s.drift));
    s.reference_error = max(s.reference_error, moving .* abs(s.reference_speed - s.vx));

    s.stopped(s.vx <= 0) = 1;
    within = s.time < manoeuvre.time_limit & s.travel < manoeuvre.distance_limit;
    n = find(~s.stopped & ~within, 1);
    if ~isempty(n)
        error('braking:cutOff', 'The car had not stopped %.1f s after braking (seed %d).', ...
              s.stop_time(n), setup.seeds(n));
    end
end
