function [logs, times, event] = run_steps(blocks, order, started, limit)
% Write the diagram as one straight loop and run it: Octave is too slow to walk it at each step.
% Block b's output p is the variable s<b>_<p>. logs{b}{p} has a column for each of its samples.
    step = blocks{1}.step;
    last = floor(blocks{1}.stop / step + 1e-9);
    [setup, outputs, updates, finish] = deal({});
    for b = order
        code = code_for(blocks{b}, b);
        setup = [setup, code.setup];
        outputs = [outputs, when_due(code.output, blocks{b}.period)];
        updates = [updates, when_due(code.update, blocks{b}.period)];
        finish = [finish, code.finish];
    end
    logs = cell(size(blocks));
    event = 'ReachedStopTime';
    stopped = false;
    k = 0;
    loop = [{'while true', 't = k * step;'}, outputs, updates, ...
            {'if stopped, event = ''ModelStop''; break; end', 'if k >= last, break; end', ...
             'if toc(started) > limit, event = ''Timeout''; break; end', 'k = k + 1;', 'end'}];
    eval(strjoin([setup, loop, finish], "\n"));
    times = (0:k)' * step;
end

function lines = when_due(lines, period)
    if period > 1 && ~isempty(lines)
        lines = [{sprintf('if ~mod(k, %d)', period)}, lines, {'end'}];
    end
end

function code = code_for(block, b)
% In the lines, # stands for the block's number.
    code = struct('setup', {{}}, 'output', {{}}, 'update', {{}}, 'finish', {{}});
    u = arrayfun(@(k) sprintf('s%d_%d', block.sources(k, :)), 1:rows(block.sources), ...
                 'UniformOutput', false);
    logged = {};
    switch block.type
        case 'M-S-Function'
            code = code_for_s_function(code, block, u);
        case 'Constant'
            code.setup = {'s#_1 = blocks{#}.values.Value(:);'};
        case {'RandomNumber', 'UniformRandomNumber', 'SubSystem'}
            % Noise starts from the block's own seed in every run, whatever rng says.
            seed = merge(isfield(block.values, 'Seed'), 'Seed', 'seed');
            code.setup = {['r# = mod(blocks{#}.values.' seed ', 2147483646) + 1;']};
            code.output = {'r# = mod(48271 * r#, 2147483647); s#_1 = r# / 2147483647;'};
        case 'Clock'
            code.output = {'s#_1 = t;'};
        case 'Gain'
            code.setup = {'g# = blocks{#}.values.Gain(:);'};
            code.output = {['s#_1 = g# .* ' u{1} ';']};
        case 'Sum'
            terms = [num2cell(strrep(block.parameters.Inputs, '|', '')); u];
            code.output = {['s#_1 = ' sprintf(' %s %s', terms{:}) ';']};
        case {'UnitDelay', 'DiscreteIntegrator'}
            code.setup = {'x# = blocks{#}.values.InitialCondition(:) + zeros(blocks{#}.widths, 1);'};
            code.output = {'s#_1 = x#;'};
            code.update = {['x# = ' u{1} ';']};
            if strcmp(block.type, 'DiscreteIntegrator')
                code.update = {sprintf('x# = x# + %d * step * %s;', block.period, u{1})};
            end
        case 'Mux'
            code.output = {['s#_1 = [' strjoin(u, '; ') '];']};
        case 'Demux'
            ends = cumsum(block.widths);
            for p = 1:numel(ends)
                first = ends(p) - block.widths(p) + 1;
                code.output{p} = sprintf('s#_%d = %s(%d:%d);', p, u{1}, first, ends(p));
            end
        case 'Stop'
            code.output = {['stopped = stopped || any(' u{1} ');']};
        case {'ToWorkspace', 'Outport'}
            logged = u;
    end
    for p = find(~cellfun(@isempty, block.logged))
        logged{p} = sprintf('s#_%d', p);
    end
    for p = find(~cellfun(@isempty, logged))
        code.setup{end + 1} = sprintf('l#_%d = {};', p);
        code.output{end + 1} = sprintf('l#_%d{end + 1} = %s;', p, logged{p});
        code.finish{end + 1} = sprintf('logs{#}{%d} = [l#_%d{:}];', p, p);
    end
    code = structfun(@(lines) strrep(lines, '#', num2str(b)), code, 'UniformOutput', false);
end

function code = code_for_s_function(code, block, u)
    object = block.object;
    code.setup = {'B# = blocks{#}.object;', 'begin(B#, blocks{#}.widths);', 'f# = B#.callbacks;'};
    feed = arrayfun(@(p) sprintf('B#.InputPort(%d).Data = %s;', p, u{p}), 1:numel(u), ...
                    'UniformOutput', false);
    direct = logical([object.InputPort.DirectFeedthrough]);
    read = arrayfun(@(p) sprintf('s#_%d = B#.OutputPort(%d).Data(:);', p, p), ...
                    1:numel(block.widths), 'UniformOutput', false);
    code.output = [{'B#.CurrentTime = t;'}, feed(direct), {'f#.Outputs(B#);'}, read];
    if isfield(object.callbacks, 'Update')
        code.update = [feed(~direct), {'f#.Update(B#);'}];
    end
    code.update{end + 1} = 'if k == 0, check_data(B#, blocks{#}.widths); end';
    code.finish = {'terminate(B#, blocks{#}.widths);'};
end
