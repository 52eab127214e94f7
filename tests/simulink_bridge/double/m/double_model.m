function model = double_model(name, model)
% Get or set a loaded model.
    if nargin == 2
        double_state(['model_' name], model);
    else
        model = double_state(['model_' name]);
        if isempty(model)
            error('Simulink:Commands:InvSimulinkObjectName', 'Invalid object name: %s', name);
        end
    end
end
