function out = braking_outputs(s, setup)
% The braking distance and the diagnostics so far, over all stops. data.py says what each means.
    stops = numel(s.distance);
    duration = max(s.stop_time, setup.manoeuvre.step);
    out.distance = sum(s.distance) / stops;
    out.distance_sd = sqrt(sum((s.distance - out.distance) .^ 2) / stops);
    out.stop_time = sum(s.stop_time) / stops;
    out.lock_time = sum(s.lock_time) / stops;
    out.peak_slip = max(s.peak_slip);
    out.cycles_front = sum(s.front_dumps ./ duration) / stops;
    out.cycles_rear = sum(s.rear_dumps ./ duration) / stops;
    out.peak_yaw = max(s.peak_yaw) * 180 / pi;
    out.peak_drift = max(s.peak_drift);
    out.reference_error = sum(s.reference_error) / stops;
end
