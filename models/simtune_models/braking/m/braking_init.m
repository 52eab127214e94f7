% Define the workspace variables of the Simulink model: braking_constants, and each tunable
% parameter at its default. First set braking_conditions to the path of the .mat file of roads.
braking_constants = braking_setup(braking_conditions);
cellfun(@(name, value) assignin('base', name, value), ...
        fieldnames(braking_constants.defaults), struct2cell(braking_constants.defaults));
