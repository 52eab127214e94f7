function [s, fx, fy] = braking_tyre(s, setup, hub_vx, hub_vy)
% One step of Magic Formula 5.2 tyres with relaxation and combined slip, in the wheels' axes.
    t = setup.tyre;
    step = setup.manoeuvre.step;
    fz = max(s.load, t.least_load);
    dfz = fz / t.nominal_load - 1;
    stiffness_x = fz .* (t.pkx1 + t.pkx2 * dfz) .* exp(t.pkx3 * dfz);
    stiffness_y = t.pky1 * t.nominal_load * sin(2 * atan(fz / (t.pky2 * t.nominal_load)));

    % The slips relax implicitly. Nothing divides by speed, so this holds down to rest.
    speed = abs(hub_vx);
    slip_speed = t.radius * s.spin - hub_vx;
    sliding = 1 + (s.lagged_slip / t.sliding_slip) .^ 2;
    length_x = max(t.least_relaxation, stiffness_x ./ (t.carcass_x * sliding));
    length_y = max(t.least_relaxation, stiffness_y / t.carcass_y);
    slip = (length_x .* s.lagged_slip + step * slip_speed) ./ (length_x + step * speed);
    s.lagged_slip = min(max(slip, -1), 1);
    s.lagged_side_slip = (length_y .* s.lagged_side_slip + step * hub_vy) ./ ...
                         (length_y + step * speed);
    damping = t.creep_damping * (1 + cos(pi * min(1, speed / t.creep_speed)));
    slip = max(-1, s.lagged_slip + damping .* slip_speed ./ stiffness_x);
    slip_angle = atan(s.lagged_side_slip);
    s.slip = slip;

    friction = setup.corners.grip .* (t.pdx1 + t.pdx2 * dfz);
    curvature = min(1, t.pex1 + t.pex2 * dfz + t.pex3 * dfz .^ 2);
    pure = bend(stiffness_x ./ (t.pcx1 * friction .* fz) .* slip, curvature);
    weakening = bend(t.rbx1 ./ sqrt(1 + (t.rbx2 * slip) .^ 2) .* slip_angle, t.rex1);
    fx = friction .* s.load .* sin(t.pcx1 * pure) .* max(0, cos(t.rcx1 * weakening));

    friction = setup.corners.grip .* (t.pdy1 + t.pdy2 * dfz);
    pure = bend(stiffness_y ./ (t.pcy1 * friction .* fz) .* slip_angle, t.pey1);
    weakening = bend(t.rby1 ./ sqrt(1 + (t.rby2 * slip_angle) .^ 2) .* slip, t.rey1);
    fy = -friction .* s.load .* sin(t.pcy1 * pure) .* max(0, cos(t.rcy1 * weakening));
end

function angle = bend(x, curvature)
    angle = atan(x - curvature .* (x - atan(x)));
end
