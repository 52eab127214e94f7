classdef SimulationOutput
    properties (Access = private)
        results
        metadata
    end
    methods
        function self = SimulationOutput(results, event, seconds, span)
            self.metadata.ModelInfo = struct('StartTime', span(1), 'StopTime', span(2));
            self.metadata.TimingInfo.TotalElapsedWallTime = seconds;
            self.results = results;
            self.metadata.ExecutionInfo = struct('StopEvent', event, 'StopEventDescription', '');
        end
        function names = who(self)
            names = sort(fieldnames(self.results));
        end
        function value = get(self, name)
            value = [];
            if isfield(self.results, name)
                value = self.results.(name);
            end
        end
        function value = subsref(self, steps)
            name = steps(1).subs;
            steps(1) = [];
            switch name
                case 'SimulationMetadata'
                    value = self.metadata;
                case 'ErrorMessage'
                    value = '';
                case 'get'
                    value = get(self, steps(1).subs{:});
                    steps(1) = [];
                otherwise
                    value = self.results.(name);
            end
            if ~isempty(steps)
                value = subsref(value, steps);
            end
        end
    end
end
