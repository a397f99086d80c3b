#!/bin/sh
# The benchmark's scripted agent. Every tool runs it as `claude`.
[ "$1" = --version ] && { echo "2.1.0 (Claude Code)"; exit; }

# ralphy gives the prompt as an argument.
case $* in *JOB:*) exec << END ;;
$*
END
esac

# A prompt may list other tasks too. The one to do is the first after "Your task", if that is there.
first='' job=''
for word in $(grep -o -e 'Your [Tt]ask' -e 'JOB:[a-z0-9:.]*'); do
    case $word in
        Your) job= ;;
        JOB:*) first=${first:-$word} job=${job:-$word} ;;
    esac
done
IFS=: read -r _ id seconds file <<END
${job:-$first}
END

[ "$seconds" = 0.000 ] || sleep "$seconds"
echo "$id" >> "work/$file"

# What a tool leaves to its agent.
[ -z "$AGENT_CHECKS" ] || sh -c "$AGENT_CHECKS"
[ -z "$AGENT_COMMITS" ] || { git add -A && git commit -qm "$id"; }

done='<promise>COMPLETE</promise>'
echo '{"type":"assistant","message":{"content":[{"type":"text","text":"'$done'"}]}}'
echo '{"type":"result","subtype":"success","is_error":false,"result":"'$done'"}'
