% Stands in for the licence server, at an engine's start and in each simulation.
if exist([getenv('FAULT_TRIAL') '/server-away'], 'file')
    error('License checkout failed. License Manager Error -15: cannot connect to the server.');
end
