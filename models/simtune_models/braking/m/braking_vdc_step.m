function s = braking_vdc_step(s, setup, p)
% One tick of the variable damper control, which presses a slipping wheel onto the road.
% Takes master_pressure, compression_rate, sensed_slip and slip_threshold; gives damper_command.
    vdc = setup.vdc;
    gain = p.vdc_gain * (s.master_pressure > 0);
    request = vdc.request_gain * (s.sensed_slip ./ s.slip_threshold - vdc.neutral_slip);
    direction = tanh(s.compression_rate / vdc.switch_speed);
    s.damper_command = min(max(p.vdc_base + gain .* request .* direction, 0), 1);
end
