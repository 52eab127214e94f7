function flow = braking_full_flow(valves, filling, pressure, master)
% How fast the pressure changes, in bar/s, with the inlet or else the outlet wide open.
    inlet = valves.inlet_flow ^ 2 * (master - pressure);
    outlet = valves.outlet_flow ^ 2 * (pressure - valves.return_pressure);
    flow = sqrt(max(filling .* inlet + ~filling .* outlet, 0));
end
