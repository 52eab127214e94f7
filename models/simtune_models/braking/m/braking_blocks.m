function blocks = braking_blocks(setup)
% The three blocks of the Simulink model: the signals on their ports, and the parameters they take.
% A signal is a field of the state, or one of the plant's two extra outputs.
    names = fieldnames(setup.defaults)';
    of_vdc = strncmp(names, 'vdc_', 4);

    blocks.Plant.inputs = {'duty', 'damper_command', 'reference_speed', 'cycles'};
    blocks.Plant.outputs = {'time', 'master_pressure', 'sensed_speed', 'sensed_acceleration', ...
                            'sensed_ax', 'compression_rate', 'results', 'at_rest'};
    blocks.Plant.parameters = {};

    blocks.ABS.inputs = {'time', 'master_pressure', 'sensed_speed', 'sensed_acceleration', ...
                         'sensed_ax'};
    blocks.ABS.outputs = {'duty', 'reference_speed', 'cycles', 'sensed_slip', 'slip_threshold'};
    blocks.ABS.parameters = names(~of_vdc);

    blocks.VDC.inputs = {'master_pressure', 'compression_rate', 'sensed_slip', 'slip_threshold'};
    blocks.VDC.outputs = {'damper_command'};
    blocks.VDC.parameters = names(of_vdc);
end
