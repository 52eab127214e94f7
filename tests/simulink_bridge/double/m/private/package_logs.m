function results = package_logs(model, blocks, logs, times)
% The variables of a SimulationOutput, in the formats that the model asks for.
    results = struct();
    [logged, ports] = deal({});
    limit = merge(strcmp(model.parameters.LimitDataPoints, 'on'), ...
                  str2double(model.parameters.MaxDataPoints), Inf);
    for b = find(~cellfun(@isempty, logs))
        block = blocks{b};
        path = [model.name '/' block.name];
        for p = find(~cellfun(@isempty, logs{b}))
            series = timeseries(logs{b}{p}.', times(1:block.period:end));
            if block.constant  % logged once
                series = timeseries(series.Data(1, :), times(1));
            elseif block.period > 1
                series = setinterpmethod(series, 'zoh');
            end
            if strcmp(block.type, 'ToWorkspace')
                results.(block.parameters.VariableName) = to_workspace(series, block, path);
            elseif strcmp(block.type, 'Outport')
                ports{end + 1} = Simulink.SimulationData.Signal('', path, last(series, limit));
            else
                series = last(series, block.kept);
                logged{end + 1} = Simulink.SimulationData.Signal(block.logged{p}, path, series);
            end
        end
    end
    settings = model.parameters;
    if ~isempty(logged) && strcmp(settings.SignalLogging, 'on')
        results.(settings.SignalLoggingName) = Simulink.SimulationData.Dataset(logged);
    end
    if ~isempty(ports) && strcmp(settings.SaveOutput, 'on')
        results.yout = outports(ports, settings.SaveFormat);
    end
    if strcmp(settings.SaveTime, 'on')
        results.tout = times(max(1, end - limit + 1):end);
    end
end

function series = last(series, count)
    series.Time = series.Time(max(1, end - count + 1):end);
    series.Data = series.Data(max(1, end - count + 1):end, :);
end

function value = to_workspace(series, block, path)
    kept = 1:block.values.Decimation:numel(series.Time);
    kept = kept(max(1, end - block.values.MaxDataPoints + 1):end);
    series.Time = series.Time(kept);
    series.Data = series.Data(kept, :);
    switch block.parameters.SaveFormat
        case 'Timeseries'
            value = series;
        case 'Array'
            value = series.Data;
        case 'Structure With Time'
            value.time = series.Time;
            value.signals = struct('values', series.Data, 'label', '');
            value.blockName = path;
        otherwise
            error('double:unsupported', 'the double has no format %s', block.parameters.SaveFormat);
    end
end

function value = outports(ports, format)
    switch format
        case 'Dataset'
            value = Simulink.SimulationData.Dataset(ports);
        case 'StructureWithTime'
            value.time = ports{1}.Values.Time;
            for p = 1:numel(ports)
                value.signals(p) = struct('values', ports{p}.Values.Data, 'label', '', ...
                                          'blockName', getBlock(ports{p}.BlockPath, 1));
            end
        otherwise
            error('double:unsupported', 'the double has no format %s', format);
    end
end
