function s = braking_chassis(s, setup, steer_cos, steer_sin)
% One semi-implicit Euler step of the sprung body, its four hubs and their wheels.
    step = setup.manoeuvre.step;
    body = setup.body;
    c = setup.corners;
    tyre = setup.tyre;
    vdc = setup.vdc;

    % The road under each wheel
    place = (s.travel + setup.road.lead + c.x) / setup.road.spacing;
    place = min(max(place, 0), setup.road.points - 2);
    point = floor(place);
    index = setup.track_start + point;
    below = setup.tracks(index);
    rise = setup.tracks(index + 1) - below;

    % The forces above and below each hub
    compression = s.hub_height - (s.heave - c.x * s.pitch + c.y * s.roll);
    s.compression_rate = s.hub_rate - (s.heave_rate - c.x * s.pitch_rate + c.y * s.roll_rate);
    s.damper = s.damper + step / (step + vdc.lag) * (s.damper_command - s.damper);
    strut = c.spring .* compression + c.anti_dive .* s.body_fx + ...
            vdc.softest * vdc.span .^ s.damper .* c.damping .* s.compression_rate + ...
            c.anti_roll .* (compression - compression([2 1 4 3], :));
    s.load = max(0, c.static_load + ...
                 tyre.vertical_stiffness * (below + (place - point) .* rise - s.hub_height) + ...
                 tyre.vertical_damping * (s.vx .* rise / setup.road.spacing - s.hub_rate));

    % The tyres work in their wheels' axes.
    vx = s.vx - c.y * s.yaw_rate;
    vy = s.vy + c.x * s.yaw_rate;
    [s, tyre_fx, tyre_fy] = braking_tyre(s, setup, steer_cos .* vx + steer_sin .* vy, ...
                                         steer_cos .* vy - steer_sin .* vx);
    s.body_fx = steer_cos .* tyre_fx - steer_sin .* tyre_fy;
    body_fy = steer_cos .* tyre_fy + steer_sin .* tyre_fx;

    % Hubs and wheels. The brake's static friction keeps a stopped wheel from turning backwards.
    s.hub_rate = s.hub_rate + step / body.unsprung_mass * (s.load - c.static_load - strut);
    s.hub_height = s.hub_height + step * s.hub_rate;
    torque = tyre.radius * (tyre_fx + tyre.rolling_resistance * s.load) + ...
             c.brake_gain .* s.pressure;
    s.spin = max(0, s.spin - step / tyre.inertia * torque);

    % The body
    fx = sum(s.body_fx);
    fy = sum(body_fy);
    s.previous_vx = s.vx;
    s.ax = (fx - body.drag * s.vx .^ 2) / setup.mass;
    s.vx = s.vx + step * (s.ax + s.yaw_rate .* s.vy);
    s.vy = s.vy + step * (fy / setup.mass - s.yaw_rate .* s.previous_vx);
    s.yaw_rate = s.yaw_rate + step / body.yaw_inertia * sum(c.x .* body_fy - c.y .* s.body_fx);
    s.heave_rate = s.heave_rate + step / body.sprung_mass * sum(strut);
    s.pitch_rate = s.pitch_rate - ...
                   step / body.pitch_inertia * (sum(c.x .* strut) + body.height * fx);
    s.roll_rate = s.roll_rate + step / body.roll_inertia * (sum(c.y .* strut) + body.height * fy);
    s.yaw = s.yaw + step * s.yaw_rate;
    s.travel = s.travel + step * s.vx;
    s.drift = s.drift + step * (s.vx .* sin(s.yaw) + s.vy .* cos(s.yaw));
    s.heave = s.heave + step * s.heave_rate;
    s.pitch = s.pitch + step * s.pitch_rate;
    s.roll = s.roll + step * s.roll_rate;
end
