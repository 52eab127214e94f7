function set_param(path, varargin)
    if isequal(path, 0)
        double_state(varargin{:});
    elseif isstruct(path)
        set_on_signal(path, struct(varargin{:}));
    else
        model = double_model(strtok(path, '/'));
        for pair = reshape(varargin, 2, [])
            model = with_parameter(model, path, pair{:});
        end
        double_model(model.name, model);
    end
end

function set_on_signal(port, settings)
% A port's handle turns logging on. A line's handle takes a name, which changes nothing here.
    if isfield(settings, 'DataLogging')
        model = double_model(port.model);
        model.blocks{port.block}.logged{port.port} = settings.DataLoggingName;
        double_model(port.model, model);
    end
end
