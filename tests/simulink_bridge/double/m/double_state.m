function value = double_state(name, value)
% Get or set what the stand-ins remember. It survives "clear all", as Simulink's own state does.
    if nargin == 2
        setappdata(0, ['double_' name], value);
    else
        value = getappdata(0, ['double_' name]);
    end
end
