function setup = braking_setup(file)
% All that stays fixed during a simulation: the car of braking.json, and the roads and sensor noise
% in the .mat file that simtune_models.braking.twin.write_conditions made.
%
% Throughout the twin, each stop is a column. A wheel's quantity has four rows: front left, front
% right, rear left, rear right. Names and units are those of the Python model.
    here = fileparts(mfilename('fullpath'));
    data = jsondecode(fileread(fullfile(fileparts(here), 'braking.json')));
    conditions = load(file);
    scenario = data.scenarios(strcmp({data.scenarios.name}, conditions.scenario));

    setup = rmfield(data, {'axles', 'scenarios', 'parameters'});
    growth = 1 + scenario.payload / data.body.sprung_mass;
    for name = {'sprung_mass', 'roll_inertia', 'pitch_inertia', 'yaw_inertia'}
        setup.body.(name{1}) = growth * data.body.(name{1});
    end
    setup.mass = setup.body.sprung_mass + 4 * setup.body.unsprung_mass;
    setup.corners = corners(data.axles, setup.body, scenario);
    setup.defaults = cell2struct({data.parameters.default}, {data.parameters.name}, 2);

    setup.seeds = conditions.seeds;
    setup.tracks = conditions.tracks;  % points x 2 x stops
    setup.noise = conditions.noise;  % 5 x stops x ticks
    setup.track_start = size(setup.tracks, 1) * ([0; 1; 0; 1] + 2 * (0:numel(setup.seeds) - 1)) + 1;
    setup.initial = braking_initial_state(setup);
    setup.blocks = braking_blocks(setup);
end

function c = corners(axles, body, scenario)
    axle = [1; 1; 2; 2];
    shift = scenario.payload * (body.payload_position - axles.position(1)) / body.sprung_mass;
    position = axles.position + shift;
    weight_share = [-position(2); position(1)] / (2 * (position(1) - position(2)));

    c.x = position(axle);
    c.y = [0.5; -0.5; 0.5; -0.5] .* axles.track(axle);
    c.static_load = (body.sprung_mass * weight_share(axle) + body.unsprung_mass) * body.gravity;
    c.spring = axles.spring(axle);
    c.damping = axles.damping(axle);
    c.anti_roll = axles.roll_stiffness(axle) ./ axles.track(axle) .^ 2;
    c.anti_dive = axles.anti_dive(axle);
    c.brake_gain = axles.brake_gain(axle);
    c.grip = [scenario.grip_left; scenario.grip_right; scenario.grip_left; scenario.grip_right];
end
