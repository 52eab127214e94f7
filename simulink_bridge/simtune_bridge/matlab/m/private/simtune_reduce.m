function [names, values] = simtune_reduce(signals, outputs, span)
% One number for each output. With none asked for, the final value of every scalar signal.
% The span holds the times at which the run began and ended.
    known = cellfun(@(s) s.name, signals, 'UniformOutput', false);
    if isempty(outputs)
        [names, values] = final_values(signals, known);
        return
    end
    names = cellfun(@(output) output.name, outputs, 'UniformOutput', false);
    values = cell(size(names));
    for i = 1:numel(outputs)
        s = find_signal(signals, known, outputs{i}.signal);
        y = column(s, outputs{i}.element);
        if strcmp(outputs{i}.reduce, 'final')
            values{i} = simtune_number(y(end));
            continue
        end
        if ~outputs{i}.starts_late
            check_start(s, span(1));
        end
        [s, y] = held_until(s, double(y), span(2));
        values{i} = reduce(s, y, outputs{i}.reduce);
    end
end

function [names, values] = final_values(signals, known)
    usable = cellfun(@is_number_series, signals) & ~strcmp(known, 'tout');
    if ~any(usable)
        error('simtune:study', 'the model logs no scalar signal, outport or To Workspace block');
    end
    names = regexprep(known(usable), '^[^.]*\.', '');
    full_names = known(usable);
    repeated = cellfun(@(name) sum(strcmp(names, name)) > 1, names);
    names(repeated) = full_names(repeated);
    values = cellfun(@(s) simtune_number(s.data(end)), signals(usable), 'UniformOutput', false);
end

function answer = is_number_series(s)
    answer = iscolumn(s.data) && ~isempty(s.data) && isreal(s.data);
end

function s = find_signal(signals, known, name)
% By its whole name, or else by the end of it.
    matches = find(strcmp(known, name));
    if isempty(matches) && ~isempty(known)
        matches = find(endsWith(known, ['.' name]));
    end
    if isempty(matches)
        error('simtune:study', 'the model logs no signal "%s". It logs: %s', ...
              name, strjoin(known, ', '));
    end
    s = signals{matches(1)};
    if ~all(cellfun(@(other) isequaln(other.data, s.data), signals(matches)))
        error('simtune:study', 'signal "%s" could be any of: %s', ...
              name, strjoin(known(matches), ', '));
    end
end

function y = column(s, element)
    width = size(s.data, 2);
    if isempty(s.data)
        error('simtune:simulation', 'signal "%s" has no samples', s.name);
    elseif element > width || (element == 0 && width > 1)
        error('simtune:study', 'signal "%s" has %d element(s); choose one with "element"', ...
              s.name, width);
    end
    y = s.data(:, max(element, 1));
    if ~isreal(y)
        error('simtune:simulation', 'signal "%s" is complex', s.name);
    end
end

function check_start(s, start)
% Refuse a log that has lost its beginning. A sample time's offset is less than one interval.
    if isempty(s.time) || s.time(1) <= start
        return
    end
    if isscalar(s.time) || s.time(1) - start > 0.999 * (s.time(2) - s.time(1))
        error('simtune:study', ...
              ['signal "%s" starts at %g, but the run at %g. If its log keeps only the last ' ...
               'samples, lift that limit. If it does start late, as in an enabled subsystem, ' ...
               'give the output starts_late = true.'], s.name, s.time(1), start);
    end
end

function [s, y] = held_until(s, y, stop)
% Add a sample at the end of the run: constant, slow and triggered signals have none there.
% A continuous signal that ends long before has been switched off, and is left as it is.
    if isempty(s.time) || ~isfinite(stop) || s.time(end) >= stop
        return
    end
    if s.held || isscalar(s.time) || stop - s.time(end) <= s.time(end) - s.time(end - 1)
        s.time = [s.time; stop];
        y = [y; y(end)];
    end
end

function value = reduce(s, y, how)
    if any(isnan(y))  % min and max would skip it
        value = NaN;
    else
        switch how
            case 'min'
                value = min(y);
            case 'max'
                value = max(y);
            case 'integral'
                value = area_under(s, y);
            case 'mean'
                value = time_average(s, y);
            case 'rms'
                value = sqrt(time_average(s, y .^ 2));
        end
    end
end

function value = time_average(s, y)
% Weighted by time, since a variable-step solver crowds its samples where the signal is busy.
    value = area_under(s, y);
    if s.time(end) > s.time(1)
        value = value / (s.time(end) - s.time(1));
    else
        value = mean(y);
    end
end

function value = area_under(s, y)
    if isempty(s.time)
        error('simtune:study', 'signal "%s" was saved without times; use a timeseries', s.name);
    end
    height = y(1:end - 1);
    if ~s.held
        height = (height + y(2:end)) / 2;
    end
    value = sum(height .* diff(s.time));
end
