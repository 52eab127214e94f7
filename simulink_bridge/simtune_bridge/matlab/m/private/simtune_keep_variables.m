function variables = simtune_keep_variables(variables, code, source)
% Put the study's variables back after code that may have cleared or overwritten them.
%
% That cannot mend what the code computed from a value of its own, so such code is refused. Code that
% only converts the study's value, as in "mass = 1000 * mass", is followed; the result is returned.
    after_code = simtune_base(fieldnames(variables));
    overwritten = simtune_put_back(variables);
    if isempty(overwritten)
        return
    end
    statements = statements_of(code);
    starts_afresh = any(has(statements, '(?<![\w.])(clear|clearvars|load)(?!\w)'));
    statements = regexprep(statements, '(?<![\w.])(clear|clearvars|global) [^,]*', '');
    for i = 1:numel(overwritten)
        name = overwritten{i};
        mention = ['(?<![\w.])' name '(?!\w)'];
        assignment = [mention '(\.\w+|\([^()]*\))*\s*=(?!=)'];
        assigns = has(statements, assignment);
        reads = has(regexprep(statements, assignment, ''), mention);
        if any(assigns) && all(reads(assigns)) && ~starts_afresh
            variables.(name) = after_code.(name);
            assignin('base', name, variables.(name));
        elseif any(reads)
            error('simtune:study', ...
                  ['%s replaces simulator.variables.%s with a value of its own, and uses that ' ...
                   'in "%s". Remove any "clear" there, and set %s only under ' ...
                   '"if ~exist(''%s'', ''var'')".'], ...
                  source, name, strtrim(statements{find(reads, 1)}), name, name);
        end
    end
end

function statements = statements_of(code)
% Split the code, and the scripts that it names, into statements without comments or quoted text.
    quoted = '(?<![\w)\]}''.])''([^''\n]|'''')*''|"[^"\n]*"';
    comment = '[%#][^\n]*';
    statements = {};
    seen = {};
    pending = {code};
    while ~isempty(pending)
        text = pending{1};
        pending(1) = [];
        bare = regexprep(text, [quoted '|' comment], '');
        if ~isempty(regexp(bare, '^\s*(function|classdef)\s', 'once'))
            continue  % its variables are its own
        end
        statements = [statements, regexp(bare, '[^;\n]+', 'match')]; %#ok<AGROW>
        words = setdiff(regexp(regexprep(text, comment, ''), '[A-Za-z]\w*', 'match'), seen);
        for i = 1:numel(words)
            seen{end + 1} = words{i}; %#ok<AGROW>
            file = which([words{i} '.m']);
            if ~isempty(file) && isfile(file)
                pending{end + 1} = fileread(file); %#ok<AGROW>
            end
        end
    end
end

function found = has(statements, pattern)
    found = ~cellfun('isempty', regexp(statements, pattern, 'once'));
end
