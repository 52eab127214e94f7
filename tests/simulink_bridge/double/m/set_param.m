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
    model = double_model(port.model);
    if isfield(settings, 'DataLogging')
        model.blocks{port.block}.logged{port.port} = settings.DataLoggingName;
    end
    if isfield(settings, 'DataLoggingLimitDataPoints')
        model.blocks{port.block}.kept = Inf;
        if strcmp(settings.DataLoggingLimitDataPoints, 'on')
            model.blocks{port.block}.kept = str2double(settings.DataLoggingMaxPoints);
        end
    end
    double_model(port.model, model);
end
